"""The audit of a certificate: every field is derived again from the model, without the tail engine or the verdicts."""

from proofs_check.audit.certificate import LARGEST_FILE, audit, read_certificate

__all__ = ["LARGEST_FILE", "audit", "read_certificate"]
