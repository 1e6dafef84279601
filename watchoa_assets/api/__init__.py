"""Audits from Python. docs/verify.md has an example."""

from watchoa_assets.api.audit import OpenAudit, open_audit

__all__ = ["OpenAudit", "open_audit"]
