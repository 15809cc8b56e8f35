"""Building question sets from articles: figures, drafts, the audit and the export."""
