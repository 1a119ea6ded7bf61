"""Charts, the HTML report and the step-by-step explanation."""
