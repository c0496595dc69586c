"""Files for people and other programs: contact sheets, exports, plots and the evaluation report."""
