"""Tables and saved models on disk.

Text and workbooks are read in steps, which `read` strings together: `source` (bytes and format),
`delimited` or `workbook` (lines), `grid` (cells), `finding` (the table among them), `values`, and
`wide` or `long`. `bulk` streams a large long file once its first lines have taken those steps.
"""
