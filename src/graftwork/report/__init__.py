"""The account of one fit: in words (`findings`), in figures (`plots`) and as a web page."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graftwork.report.page import write_report

__all__ = ["write_report"]


def __getattr__(name: str) -> Any:
    if name != "write_report":
        raise AttributeError(f"module 'graftwork.report' has no attribute {name!r}")
    from graftwork.report.page import write_report  # matplotlib takes a while to load

    return write_report
