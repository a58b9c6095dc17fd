about: A bucket, and a user with a key.
opaque_outputs: [Secret, Key, Site]
template:
  AWSTemplateFormatVersion: "2010-09-09"
  Resources:
    Bucket: {Type: AWS::S3::Bucket, Properties: {AccessControl: PublicRead, Tags: [{Key: Team, Value: web}]}}
    Policy: {Type: OS::Heat::AccessPolicy, Properties: {AllowedResources: [Bucket]}}
    User: {Type: AWS::IAM::User, Properties: {Policies: [Ref: Policy]}}
    Key: {Type: AWS::IAM::AccessKey, Properties: {UserName: {Ref: User}}}
  Outputs:
    Key: {Value: {Ref: Key}}
    Secret: {Value: {"Fn::GetAtt": [Key, SecretAccessKey]}}
    Site: {Value: {"Fn::GetAtt": [Bucket, WebsiteURL]}}
    Host: {Value: {"Fn::GetAtt": [Bucket, DomainName]}}
steps:
  - do: create
  - do: update
    set: {Resources.User.Properties.Path: /web/}
  - do: check
  - do: delete
