"""An auditor of credence: it verifies the theory that verdicts rest on, and re-derives single verdicts.

Run it as ``python -m proofs_check``. `claims` holds the general statements, `density` the inequalities for one density,
and `audit` the check of a certificate.
"""
