"""One module for each instrument, behind `driver.Driver`."""
