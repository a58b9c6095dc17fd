//! Heat and CloudFormation templates: text to template to values.
