"""Totals and other summary rows. A word such as "Total" only suggests one.

The proof is arithmetic that chance would not give, or a label that the column never uses as data on a row whose
figures could be a summary. A batch settles what it can by itself; `FileEnds` settles what takes a whole file's sum.
"""
