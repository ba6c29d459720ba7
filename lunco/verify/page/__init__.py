"""The report as one HTML page that needs no other file, no network and no script."""

from lunco.verify.page.html import PAGE, index_page, report_page

__all__ = ["PAGE", "index_page", "report_page"]
