"""The SQL of a derived column, parsed and written out again for polars.

`polars.sql_expr` would run a subquery, and with it read any file, while it parses. So it never sees
the user's text. It gets SQL written from the tree below, in which every word comes from this file's
lists, every column has a name of our making, and every text is quoted anew.

The tree also says what each use of a column needs, since a text file has no types: `ln(rt)` needs
numbers, and `lower(key)` text.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.spelling import NUMBER, quoted, suggestion
from pseudocount.tables.where import is_number

#: Round numbers, far above what is written by hand and far below where polars runs out of stack.
LONGEST, DEEPEST, TALLEST = 10_000, 32, 200
#: polars copies the operands of some functions, so that nesting doubles the work at each level.
MOST_STEPS = 50_000

#: How a column is read. "number" refuses a cell that is none, "try" makes it missing, and "amount"
#: makes an id such as 007 missing too. "any" is numbers if all cells are, and "order" if any is.
View: TypeAlias = Literal["number", "try", "amount", "text", "truth", "any", "order"]

_AGGREGATES = (
    "avg sum stddev stdev stddev_samp variance var var_samp median quantile_cont quantile_disc "
    "corr covar_pop covar_samp"
)
_RANKS = "count row_number rank dense_rank ntile percent_rank cume_dist"
_NEIGHBOURS = "first last first_value last_value lag lead"
_SIGNATURES: list[tuple[View, View | None, str]] = [
    ("number", "number", "abs sign ceil ceiling floor round trunc mod div pow power sqrt cbrt exp"),
    ("number", "number", "ln log log2 log10 log1p pi degrees radians sin cos tan cot sind cosd"),
    ("number", "number", f"tand asin acos atan atan2 asind acosd atand atan2d {_AGGREGATES}"),
    ("text", "text", "lower upper initcap trim ltrim rtrim replace reverse concat concat_ws"),
    ("text", "text", "left right substr substring split_part strftime"),
    ("text", "number", f"length char_length strpos date_part {_RANKS}"),
    ("text", "truth", "starts_with ends_with regexp_like"),
    ("text", "order", "date strptime"),
    ("any", None, f"coalesce ifnull nullif {_NEIGHBOURS}"),
    ("order", None, "min max least greatest"),
]
#: How each function reads its arguments, and what it gives: None is whatever they are.
FUNCTIONS = {name: (takes, gives) for takes, gives, names in _SIGNATURES for name in names.split()}
_OF_MANY_ROWS = f"{_AGGREGATES} {_RANKS} {_NEIGHBOURS} min max".split()
_TYPES: dict[str, tuple[str, View]] = {
    **dict.fromkeys(("int", "integer", "bigint", "smallint"), ("bigint", "number")),
    **dict.fromkeys(("float", "double", "real", "numeric", "decimal"), ("double", "number")),
    **dict.fromkeys(("text", "varchar", "string"), ("text", "text")),
    **dict.fromkeys(("bool", "boolean"), ("boolean", "truth")),
    **{name: (name, "order") for name in ("date", "time", "timestamp")},
}
#: How tightly each operator binds, as in PostgreSQL.
_BINDING = {"or": 1, "and": 2, "||": 5, "+": 6, "-": 6, "*": 7, "/": 7, "//": 7, "%": 7, "::": 9}
_BINDING |= dict.fromkeys(("=", "==", "!=", "<>", "<", "<=", ">", ">=", "is", "not"), 4)
_BINDING |= dict.fromkeys(("in", "between", "like", "ilike", "~", "!~"), 4)
_FRAME = (
    "rows",
    "range",
    "between",
    "and",
    "unbounded",
    "preceding",
    "following",
    "current",
    "row",
)
_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")+"|`[^`]+`|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w)"""
    r"|\w+(?:\.\w+)*|<=|>=|<>|!=|==|!~|\|\||//|::|--|/\*|\S"
)
_QUERY = {"select", "from", "values", "table", "with"}
_NO_QUERIES = "Subqueries and table functions are refused: an expression computes on its own table."


@dataclass(frozen=True)
class Term:
    """A piece of SQL, with a {} for each part. A column or a constant has no parts."""

    sql: str
    #: What it gives. None leaves that to what its place needs, as for a column.
    gives: View | None = None
    #: Each part with the way to read it. None hands on what is needed of the whole.
    parts: tuple[tuple[Term, View | None], ...] = ()
    is_column: bool = False
    steps: int = 1
    height: int = 0

    def texts(self) -> list[tuple[str, str]]:
        """Each column with a text that it is compared with."""
        own = [part for part, view in self.parts if view == "text" and not part.parts]
        texts = [p.sql[1:-1].replace("''", "'") for p in own if p.sql[0] == "'"]
        found = [(part.sql, text) for part in own if part.is_column for text in texts]
        return found + [pair for part, _ in self.parts for pair in part.texts()]

    def pairs(self) -> list[tuple[str, str]]:
        """The columns that it tests for equality with each other."""
        match [part.sql for part, view in self.parts if part.is_column and view == "amount"]:
            case [left, right]:
                return [(left, right)]
        return [pair for part, _ in self.parts for pair in part.pairs()]

    def write(self, name: Callable[[str, View], str], view: View = "any") -> str:
        """The SQL, with the names that `name` gives for each column as it is to be read."""
        if self.is_column:
            return name(self.sql, view)
        parts = [part.write(name, own or view) for part, own in self.parts]
        sql = self.sql.format(*parts) if parts else self.sql
        if view == "number" and self.gives in ("truth", "text"):
            return f"cast({sql} as double)"
        return f"({sql} <> 0)" if (self.gives, view) == ("number", "truth") else sql


@dataclass(frozen=True)
class Derivation:
    """A new column, from "name = expression"."""

    text: str
    name: str
    term: Term
    #: Whether a row's value depends on other rows, so that all must be in memory.
    has_window: bool

    @classmethod
    def parse(cls, text: str) -> Derivation:
        match = re.fullmatch(
            r"""\s*("[^"]+"|`[^`]+`|[^=<>!()"'`]+?)\s*=(?!=)(.*\S.*)""", text, re.S
        )
        if not match or not match[1].strip() or NUMBER.match(match[1]):
            raise DataError(
                f"To derive a column, write name = expression, as in 'log_rt = ln(rt)', not "
                f"{quoted(text)}."
            )
        parser = _Parser(text, unicodedata.normalize("NFC", match[2]))
        term = parser.expression()
        parser.expect("")
        return cls(text, match[1].strip('"`'), term, parser.has_window)

    @property
    def uses(self) -> list[tuple[str, View]]:
        """The columns that it reads, and how."""
        found: dict[tuple[str, View], str] = {}
        self.term.write(lambda name, view: found.setdefault((name, view), ""))
        return list(found)

    def computed(self, inputs: pl.DataFrame) -> pl.Series:
        """The new column, from the `uses` as c0, c1 and so on. What is undefined is null."""
        uses = self.uses
        sql = self.term.write(lambda *use: f"c{uses.index(use)}")
        try:
            query = inputs.lazy().with_columns(found=pl.sql_expr(sql)).select("found")
            found = query.collect(engine="in-memory").to_series()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            names = {f"c{i}": name for i, (name, _) in enumerate(uses)}
            cause = re.sub(r"\bc[0-9]+\b", lambda c: names.get(c[0], c[0]), str(error))
            raise DataError(
                f"Cannot derive {quoted(self.text)}: {cause.splitlines()[0]}"
            ) from error
        if found.dtype.is_float() or found.dtype.is_decimal():
            return found.cast(pl.Float64).fill_nan(None)
        if found.dtype.is_integer() or found.dtype == pl.Boolean:
            return found
        if isinstance(found.dtype, pl.Duration):
            return found.dt.total_microseconds() / 1e6
        return found.cast(pl.String)


class _Parser:
    """Precedence climbing over the tokens of one expression."""

    def __init__(self, whole: str, text: str) -> None:
        self.whole, self.at, self.depth, self.has_window = whole, 0, 0, False
        if len(text) > LONGEST:
            raise self.refusal(f"it is longer than {LONGEST:,} characters. Derive it in steps.")
        self.tokens = [*_TOKEN.findall(text), ""]

    def refusal(self, reason: str) -> DataError:
        return DataError(f"Cannot derive {quoted(self.whole)}: {reason}")

    @property
    def next(self) -> str:
        return self.tokens[self.at].lower()

    def take(self, *words: str) -> str:
        """The next token, which is passed, if it is one of these words; otherwise nothing."""
        word = self.next if self.next in words else ""
        self.at += bool(word)
        return word

    def expect(self, *words: str) -> str:
        if self.next not in words:
            raise self.unexpected(" or ".join(quoted(w) if w else "the end" for w in words[:3]))
        return self.take(*words)

    def unexpected(self, wanted: str) -> DataError:
        if _QUERY & {token.lower() for token in self.tokens[: self.at + 1]}:
            return self.refusal(_NO_QUERIES)
        found = quoted(self.tokens[self.at]) if self.next else "the end"
        hint = "Text goes in 'single quotes', and a column's name with spaces in \"double\" ones."
        hint = "A power is pow(x, 2)." if self.next in ("^", "*") else hint
        return self.refusal(f"expected {wanted}, but found {found}. {hint}")

    def term(
        self, sql: str, gives: View | None, *parts: tuple[Term, View | None], copies: int = 1
    ) -> Term:
        steps = 1 + copies * sum(part.steps for part, _ in parts)
        height = 1 + max((part.height for part, _ in parts), default=0)
        if steps > MOST_STEPS or height > TALLEST:
            raise self.refusal("it has too many operations within each other. Derive it in steps.")
        return Term(sql, gives, parts, steps=steps, height=height)

    def expression(self, above: int = 0) -> Term:
        self.depth += 1
        if self.depth > DEEPEST:
            raise self.refusal(f"it is nested more than {DEEPEST} deep. Derive it in steps.")
        left = self.operand()
        while _BINDING.get(self.next, 0) > above:
            left = self.operation(left, self.take(self.next))
        self.depth -= 1
        return left

    def several(self) -> Iterator[Term]:
        yield self.expression()
        while self.take(","):
            yield self.expression()

    def operand(self) -> Term:
        token = self.tokens[self.at]
        if sign := self.take("-", "+"):
            return self.term(f"({sign} {{}})", "number", (self.expression(8), "number"))
        if self.take("not"):
            return self.term("(not {})", "truth", (self.expression(3), "truth"))
        if self.take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.take("case"):
            return self.case()
        if word := self.take("null", "true", "false"):
            return Term(word, None if word == "null" else "truth")
        if not re.match(r"""\w|['"`.].""", token, re.S):
            raise self.unexpected("a column or a value")
        self.at += 1
        if token[0] == "'":
            return Term(token, "text")
        if NUMBER.match(token):
            if not is_number(token) and token.isdigit():
                return Term(f"'{token}'", "text")
            # With a point alone, polars would make a decimal of fixed precision.
            return Term(token if token.isdigit() else f"{float(token):.17e}", "number")
        if token[0] in '"`':
            return Term(token[1:-1].replace('""', '"'), is_column=True)
        if token.lower() in ("date", "timestamp") and self.next.startswith("'"):
            return self.term(f"{token} {{}}", "order", (self.operand(), "text"))
        return self.call(token.lower()) if self.take("(") else Term(token, is_column=True)

    def operation(self, left: Term, sign: str) -> Term:
        binding = _BINDING[sign]
        if sign == "::":
            return self.cast("cast", left)
        if sign == "not":
            found = self.operation(left, self.expect("in", "between", "like", "ilike"))
            return self.term("(not {})", "truth", (found, "truth"))
        if sign == "is":
            negated, word = self.take("not"), self.expect("null", "true", "false", "distinct")
            if word != "distinct":
                view: View = "text" if word == "null" else "truth"
                return self.term(f"({{}} is {negated} {word})", "truth", (left, view))
            self.expect("from")
            right = self.expression(binding)
            sql = f"({'' if negated else 'not'} coalesce({{}}, {{}} is null and {{}} is null))"
            same = self.equal(left, right)
            return self.term(sql, "truth", (same, "truth"), (left, "text"), (right, "text"))
        if sign == "in":
            self.expect("(")
            found = self.either([self.equal(left, item) for item in self.several()])
            self.expect(")")
            return found
        right = self.expression(binding)
        if sign == "between":
            self.expect("and")
            ends = self.compare(left, ">=", right), self.compare(left, "<=", self.expression(4))
            return self.term("({} and {})", "truth", *((end, "truth") for end in ends))
        if sign in ("=", "=="):
            return self.equal(left, right)
        if sign in ("!=", "<>"):
            return self.term("(not {})", "truth", (self.equal(left, right), "truth"))
        if sign[0] in "<>":
            return self.compare(left, sign, right)
        view = "truth" if binding < 3 else "text" if binding < 6 else "number"
        gives: View = "truth" if binding == 4 else view
        found = self.term(f"({{}} {sign} {{}})", gives, (left, view), (right, view))
        # polars reads only about 50 nested parentheses, and a scale can have more items to add.
        for signs in ({"+", "-"}, {"*"}, {"and"}, {"or"}, {"||"}):
            if (
                sign in signs
                and left.sql.startswith(tuple(f"({{}} {s} " for s in signs))
                and left.parts
            ):
                sql = f"{left.sql[:-1]} {sign} {{}})"
                return replace(found, sql=sql, parts=(*left.parts, (right, view)))
        return found

    def either(self, terms: list[Term]) -> Term:
        """Any of some truths, as a balanced tree, so that a long list is not deep."""
        if len(terms) == 1:
            return terms[0]
        halves = terms[::2], terms[1::2]
        return self.term("({} or {})", "truth", *((self.either(h), "truth") for h in halves))

    def equal(self, left: Term, right: Term) -> Term:
        """A column's cells are equal as numbers where they are numbers, and otherwise as text."""
        if left.is_column and right.is_column:
            views: tuple[View, View] = ("amount", "text")
            parts = [(side, view) for view in views for side in (left, right)]
            return self.term("coalesce({} = {}, {} = {})", "truth", *parts)
        column, other = (left, right) if left.is_column else (right, left)
        if column.is_column and other.gives == "number":
            sql = "coalesce({} = {}, {} is null and null or {} is null and null)"
            cells: list[tuple[Term, View]] = [(column, "amount"), (other, "number")]
            return self.term(sql, "truth", *cells, (column, "text"), (other, "number"))
        return self.compare(left, "=", right)

    def compare(self, left: Term, sign: str, right: Term) -> Term:
        kinds = {left.gives, right.gives}
        view = "number" if "number" in kinds else left.gives or right.gives
        view = view or ("any" if sign == "=" else "order")
        # polars holds NaN, as from ln(-1), to be above every number.
        safe = "nullif({}, cast('NaN' as double))"
        a, b = (safe if view == "number" and side.parts else "{}" for side in (left, right))
        return self.term(f"({a} {sign} {b})", "truth", (left, view), (right, view), copies=2)

    def case(self) -> Term:
        subject = None if self.next == "when" else self.expression()
        tests, results = list[Term](), list[Term]()
        self.expect("when")
        while not tests or self.take("when"):
            tests.append(self.equal(subject, self.expression()) if subject else self.expression())
            self.expect("then")
            results.append(self.expression())
        results.append(self.expression() if self.take("else") else Term("null"))
        self.expect("end")
        return self.choice(tests, results)

    def choice(self, tests: list[Term], results: list[Term]) -> Term:
        gives = next(filter(None, (result.gives for result in results)), None)
        parts: list[tuple[Term, View | None]] = []
        for test, result in zip(tests, results, strict=False):
            parts += [(test, "truth"), (result, gives)]
        sql = f"(case{' when {} then {}' * len(tests)} else {{}} end)"
        return self.term(sql, gives, *parts, (results[-1], gives))

    def cast(self, function: str, inner: Term) -> Term:
        kind, gives = _TYPES[self.expect(*_TYPES)]
        self.take("precision")
        view: View = "text" if gives == "order" else gives
        view = "try" if (function, view) == ("try_cast", "number") else view
        return self.term(f"{function}({{}} as {kind})", gives, (inner, view))

    def call(self, name: str) -> Term:
        if name in ("cast", "try_cast"):
            inner = self.expression()
            self.expect("as")
            found = self.cast(name, inner)
            self.expect(")")
            return found
        if name not in FUNCTIONS and name != "if":
            is_query = name in _QUERY or name.startswith(("read_", "scan_"))
            near = suggestion(name, FUNCTIONS)
            raise self.refusal(_NO_QUERIES if is_query else f"there is no function {name}.{near}")
        prefix = self.take("*", "distinct")
        given = [] if self.next == ")" else list(self.several())
        self.expect(")")
        if name == "if":
            if len(given) != 3:
                raise self.refusal("if takes a condition and two values.")
            return self.choice(given[:1], given[1:])
        takes, gives = FUNCTIONS[name]
        view: View | None = takes
        if gives is None:  # The second argument of lag and lead is a count of rows.
            alike = given[::2] if name in ("lag", "lead") else given
            gives = next(filter(None, (one.gives for one in alike)), None)
            view = gives or (takes if takes == "order" else None)
        parts = [(one, view) for one in given]
        if name in ("lag", "lead") and given[1:]:
            parts[1] = (given[1], "number")
        sql = f"{name}({prefix} {', '.join(['{}'] * len(given))})"
        self.has_window |= name in _OF_MANY_ROWS
        if self.take("filter"):
            self.expect("(")
            self.expect("where")
            sql, parts = sql + " filter (where {})", [*parts, (self.expression(), "truth")]
            self.expect(")")
        if self.take("over"):
            sql += self.window(parts)
        return self.term(sql, gives, *parts, copies=2)

    def window(self, parts: list[tuple[Term, View | None]]) -> str:
        """The SQL of an `over` clause. Its terms are added to `parts`."""
        self.has_window, sql = True, " over " + self.expect("(")
        clauses: dict[str, View] = {"partition": "text", "order": "order"}
        for clause, view in clauses.items():
            if self.take(clause):
                self.expect("by")
                each = []
                for key in self.several():
                    parts.append((key, view))
                    words = ["{}", self.take("asc", "desc")]
                    words += ["nulls", self.expect("first", "last")] if self.take("nulls") else []
                    each.append(" ".join(words))
                sql += f" {clause} by {', '.join(each)}"
        while self.next in _FRAME or re.fullmatch("[0-9]+", self.next):
            sql += " " + self.take(self.next)
        return sql + self.expect(")")
