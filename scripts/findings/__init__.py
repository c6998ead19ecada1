"""Runs the experiments behind docs/findings.md and docs/validation.md, and makes their figures and tables.

A study is a function from a `Lab` to a `Finding`. `studies.STUDIES` names them all.
"""
