"""One measure over time: a launch's impact, the trend, unusual periods and a forecast."""
