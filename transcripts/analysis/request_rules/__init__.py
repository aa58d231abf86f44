"""The providers' rules for a request body. Each rule reports a defect and, if it can, corrects a copy of the body."""
