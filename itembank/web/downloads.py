import io

import pandas as pd
from django.http import FileResponse

from itembank.tables import table_bytes


def table_download(filename: str, frame: pd.DataFrame) -> FileResponse:
    """CSV or XLSX, by the name's ending."""
    data = table_bytes(frame, xlsx=filename.endswith(".xlsx"))
    return FileResponse(io.BytesIO(data), as_attachment=True, filename=filename, headers={"Cache-Control": "no-store"})
