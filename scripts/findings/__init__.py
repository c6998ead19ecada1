"""Runs the experiments behind docs/findings.md and docs/validation.md, and makes their figures and tables.

A study is a function that takes an `ExperimentRunner` and returns a `Finding`. `studies.STUDIES` lists them all.
"""
