"""Ridge with too many terms for a Hessian."""
