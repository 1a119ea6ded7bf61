"""Each chart, defined once as a Vega-Lite dict for the report, notebooks and exported figures.

Plain dicts, because importing Altair and validating against its schema takes longer than a small analysis.
Users' text is only ever a value or a title, never a field name, where `.` and `[` would be read as paths.
"""
