"""One self-contained HTML page on one or more results, with its figures as PDF and its tables as LaTeX."""

from prof_bayes.report.page.write import FIGURES, PAGE, TABLES, save_report, write_report

__all__ = ["FIGURES", "PAGE", "TABLES", "save_report", "write_report"]
