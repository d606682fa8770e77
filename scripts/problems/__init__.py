"""Seeded fitting problems, with a likelihood and a fitter that share nothing with bellfit."""
