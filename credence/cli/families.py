"""`credence families`."""

from credence.cli.options import LatexOption
from credence.cli.output import print_sections
from credence.progress import working


def families(latex: LatexOption = False) -> None:
    """List common error densities with their credences and verdicts."""
    with working("Deriving the table"):
        from credence.report.catalogue import catalogue

        sections = list(catalogue())
    print_sections(sections, latex)
