"""The owner's work with models: saved runs, tables, judges, vetting and baselines."""
