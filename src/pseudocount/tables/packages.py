"""The files of SPSS, Stata and MATLAB, and the value labels that statistics packages keep."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations

import numpy as np

from pseudocount.errors import DataError
from pseudocount.tables.binary import KNOWN
from pseudocount.tables.frames import open_mapping
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Source, Wanted
from pseudocount.tables.spelling import MISSING, NUMBER, find_column, listed, name_key, quoted


@dataclass(frozen=True)
class Variable:
    """A column's cells, with None where one is missing, and the labels of its values."""

    cells: Sequence[object]
    labels: Mapping[object, str] = field(default_factory=dict)


def open_variables(
    place: str,
    header: Sequence[str],
    read: Callable[[list[str]], Mapping[str, Variable]],
    wanted: Wanted,
    options: ReadOptions,
    codes_only: bool = False,
) -> Source:
    """A table of which `read` gives the columns that it is asked for."""
    used = {name: header[find_column(name, header, place)] for name in wanted.names}
    variables = read(list(dict.fromkeys(used.values())))
    columns, labelled = {}, []
    for name, own_name in used.items():
        variable = variables[own_name]
        columns[name] = variable.cells
        if variable.labels and not codes_only and _means_labels(name, variable, wanted, options):
            columns[name] = [variable.labels.get(cell) for cell in variable.cells]
            labelled.append(own_name)
        else:
            _refuse_labels(wanted.texts.get(name, ()), variable, own_name, place)
    for pair in wanted.pairs:
        if used.keys() >= {*pair} and not {used[name] for name in pair} <= {*labelled}:
            _refuse_other_coding({used[name]: variables[used[name]] for name in pair}, place)
    [batch] = open_mapping(columns, wanted, options).batches()
    batch = replace(batch, place=lambda row: f"{place}, row {row + 1}")
    said = (f"Read the value labels of {listed(labelled)}, not the codes.",) if labelled else ()
    return Source(place, lambda: iter([batch]), header=header, notices=said)


def _refuse_labels(texts: Sequence[str], variable: Variable, name: str, place: str) -> None:
    """Stop where a column that gives its codes is compared with a label, which none would equal."""
    codes = {name_key(label): code for code, label in variable.labels.items()}
    for text in texts:
        code = codes.get(name_key(text))
        if text and isinstance(code, int | float) and not NUMBER.match(text):
            raise DataError(
                f"{place}: {quoted(text)} is a value label of {quoted(name)}, whose codes are read "
                f"here. Write its code, {code:.15g}, instead."
            )


def _refuse_other_coding(pair: Mapping[str, Variable], place: str) -> None:
    """Stop where codes are compared with a column that has their labels in another form."""
    for (name, one), (other_name, other) in permutations(pair.items(), 2):
        codes = {name_key(label): code for code, label in one.labels.items()}
        for cell in set(other.cells):
            label = other.labels.get(cell, cell)
            if isinstance(label, str) and codes.get(name_key(label), cell) != cell:
                raise DataError(
                    f"{place}: {quoted(name)} would be compared with {quoted(other_name)} by its "
                    f"codes, but they store {quoted(label)} differently. Recode one of them with "
                    "`derive`, as in: case code when 1 then 'left' when 2 then 'right' end."
                )


def _means_labels(name: str, variable: Variable, wanted: Wanted, options: ReadOptions) -> bool:
    """Whether a column stands for its labels: they tell its values apart, and no number is due."""
    codes = {cell for cell in variable.cells if cell is not None and cell == cell}
    labels = {variable.labels.get(code, "").strip() for code in codes}
    if len(labels) < len(codes) or labels & set(MISSING):
        return False
    if all(map(NUMBER.match, labels)):  # Doses of 10 and 50 that were coded as 1 and 2.
        return True
    if name in wanted.numeric and name not in wanted.either:
        return False
    if name == wanted.outcome and wanted.is_binary:
        if options.success is not None:
            return not NUMBER.match(str(options.success))
        return not codes <= {0, 1} or {label.casefold() for label in labels} <= KNOWN.keys()
    return True


def open_readstat(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    """An SPSS or a Stata file. Only Stata's value labels are used."""
    try:
        import pyreadstat
    except ImportError:
        raise DataError(f"To read {file}, run: pip install 'pseudocount[{file.format}]'") from None
    is_stata = file.format == "stata"
    reader = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    load = partial(reader, file.path, encoding=options.encoding, output_format="dict")

    def read(names: list[str]) -> dict[str, Variable]:
        columns, about = load(usecols=names)
        variables = {}
        for name in names:
            cells = columns[name]
            is_single = about.readstat_variable_types[name] == "float"
            if is_single and all(cell is None or isinstance(cell, float) for cell in cells):
                # Stata's usual type has single precision, in which 0.1 is 0.10000000149.
                cells = np.array(cells, np.float32).astype(str).astype(float).tolist()
            labels = about.variable_value_labels.get(name, {})
            variables[name] = Variable(cells, dict(labels.items()))
        return variables

    try:
        header = load(metadataonly=True)[1].column_names
        return open_variables(str(file), header, read, wanted, options, codes_only=not is_stata)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        package = "Stata" if is_stata else "SPSS"
        raise DataError(f"{file} cannot be read as {package} data: {error}") from error


def refuse_matlab(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    raise DataError(
        f"{file} is a MATLAB or Octave file, which is not read. In MATLAB, put the columns in a "
        "table and save it as CSV: writetable(table(id, rt), 'data.csv'), or for a struct, "
        "writetable(struct2table(data), 'data.csv')."
    )
