import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

import residlens as rl

FIXTURES = Path(__file__).parents[2] / "fixtures"


def test_a_saved_corrector_gives_identical_values_in_a_new_process(fitted, table, tmp_path):
    fitted.save(tmp_path / "saved")
    table.to_parquet(tmp_path / "rows")
    code = "import pandas, residlens; residlens.load('saved').predict(pandas.read_parquet('rows')).to_parquet('found')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert_frame_equal(pd.read_parquet(tmp_path / "found"), fitted.predict(table), check_exact=True)


def test_a_corrector_saved_in_format_1_still_gives_its_values():
    rows = pd.read_csv(FIXTURES / "corrector-1.csv")
    saved = rl.load(FIXTURES / "corrector-1.rlens")
    columns = ["corrected", "lower", "upper"]
    np.testing.assert_allclose(saved.predict(rows.drop(columns=columns))[columns], rows[columns], rtol=1e-9)
    assert "later period" in str(saved)
