//! The native part of the Python package. It converts, calls the runner and maps errors.
