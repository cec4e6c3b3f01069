"""What can be plotted or reported."""

from pseudocount.analysis.checking.checks import Check
from pseudocount.analysis.checking.recover import Recovery
from pseudocount.analysis.decisions.bet import Bet
from pseudocount.analysis.decisions.decide import Decision
from pseudocount.analysis.evidence.compare import Comparison
from pseudocount.analysis.evidence.selection import Selection
from pseudocount.analysis.evidence.sequential import History
from pseudocount.analysis.evidence.t_test import TTest
from pseudocount.core.fit import Fit
from pseudocount.distributions import Distribution

Result = (
    Fit
    | Distribution
    | TTest
    | History
    | Decision
    | Bet
    | Check
    | Comparison
    | Selection
    | Recovery
)
