"""One module per place where a GROUP BY can run."""
