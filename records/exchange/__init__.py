"""What leaves the records: the letter, DICOM, the PACS, labelled sets and the audit."""
