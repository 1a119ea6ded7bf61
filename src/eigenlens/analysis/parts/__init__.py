"""The parts of an analysis. Each file has one part's numbers, JSON, tables, report sections and terminal lines.

Shares are fractions. Rows and components are counted from 0 here and from 1 in any text.
"""
