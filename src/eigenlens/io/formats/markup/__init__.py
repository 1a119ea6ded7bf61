"""Tables in HTML and in XML, which many systems export under the name .xls."""
