"""The self-contained `report.html` of a comparison."""

from evofeat.report.page import write_report
from evofeat.report.sections import Section
from evofeat.report.subject import Subject
from evofeat.report.svg import Plot

__all__ = ["Plot", "Section", "Subject", "write_report"]
