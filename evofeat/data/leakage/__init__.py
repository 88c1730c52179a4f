"""Detection of train/test leakage in corpora and tables."""

lazy from evofeat.data.leakage.audit import LeakageAudit, audit_leakage
lazy from evofeat.data.leakage.fingerprints import AudioFingerprint, fingerprint_recordings

__all__ = ["AudioFingerprint", "LeakageAudit", "audit_leakage", "fingerprint_recordings"]
