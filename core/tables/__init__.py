"""Users' tables: one reader and one writer for every format, for datasets and for transport.

bytes ─ formats.read → Table ─ features.extract → points
bytes ← formats.write ─ Table.with_points ←────── moved points
"""
