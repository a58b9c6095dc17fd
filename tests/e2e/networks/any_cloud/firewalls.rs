//! Edits of the rules of security groups.

use crate::networks::story::{both_ways, keeping};

const SSH: &str = "protocol: tcp, port_range_min: 22, port_range_max: 22";
const WEB: &str = "protocol: tcp, port_range_min: 443, port_range_max: 443";

fn group(rules: &str) -> String {
    format!("group: [SecurityGroup, {{rules: [{rules}]}}]\n")
}

fn rule(name: &str, traffic: &str) -> String {
    format!("{name}: [SecurityGroupRule, {{security_group: @group, {traffic}}}]\n")
}

#[test]
fn a_rule_moves_between_its_group_and_a_resource() {
    let noted = format!("{SSH}, description: admins");
    for (inline, separate) in [(SSH, SSH), (&noted, &noted), (SSH, &noted), (&noted, SSH)] {
        let (a, b) = (group(&format!("{{{inline}}}")), group("") + &rule("ssh", separate));
        keeping("inline-rule", &a, &b, &[("group", "group")]);
    }
}

#[test]
fn a_rule_moves_between_an_ec2_group_and_a_resource() {
    let with = |rules| {
        format!(
            "group: [AWS::EC2::SecurityGroup, {{GroupDescription: d, SecurityGroupIngress: [{rules}]}}]\n"
        )
    };
    let a = with("{IpProtocol: tcp, FromPort: 22, ToPort: 22}");
    keeping("ec2-rule", &a, &(with("") + &rule("ssh", SSH)), &[("group", "group")]);
}

#[test]
fn a_renamed_rule_is_the_same_rule() {
    let with = |name| group("") + &rule(name, &format!("{SSH}, description: admins"));
    keeping("renamed-rule", &with("ssh"), &with("admin"), &[("ssh", "admin")]);
}

#[test]
fn two_rules_swap_their_ports() {
    let with = |a, b| [group(""), rule("first", a), rule("second", b)].concat();
    both_ways("swapped-rules", &with(SSH, WEB), &with(WEB, SSH));
}

#[test]
fn a_rule_is_reworded() {
    let with = |more| group("") + &rule("ssh", &format!("{SSH}{more}"));
    both_ways(
        "reworded-rule",
        &with(", remote_ip_prefix: 0.0.0.0/0"),
        &with(", description: admins"),
    );
}

#[test]
fn an_inline_rule_loses_its_description() {
    let with = |more| group(&format!("{{{SSH}{more}}}"));
    both_ways("reworded-inline", &with(", description: admins"), &with(""));
}
