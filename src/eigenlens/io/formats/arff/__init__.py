"""Weka's ARFF: a list of attributes, then dense or sparse rows."""
