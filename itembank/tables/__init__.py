"""The one reader and writer of CSV and XLSX."""

from itembank.tables.columns import ColumnRole
from itembank.tables.reading import read_table
from itembank.tables.source import Source
from itembank.tables.table import Ids, Table
from itembank.tables.writing import table_bytes, write_table

__all__ = ["ColumnRole", "Ids", "Source", "Table", "read_table", "table_bytes", "write_table"]
