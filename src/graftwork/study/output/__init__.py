"""From results to statistics, tables, figures and one page that holds them all."""
