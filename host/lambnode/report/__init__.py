"""Pictures out: one self-contained HTML page, and its figures as PNG and SVG."""

from lambnode.report.page import Page
from lambnode.report.pages import image_page, report_page

__all__ = ["Page", "image_page", "report_page"]
