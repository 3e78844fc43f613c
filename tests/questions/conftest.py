import pandas as pd
import pytest

from tests.support.questions import cells
from tests.support.stores import MemoryStore


@pytest.fixture
def holding():
    return lambda **columns: MemoryStore(None).holding(**cells(pd.DataFrame(columns)))
