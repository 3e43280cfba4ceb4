//! `subjects` and `clusterRoles` in `match` and `exclude`.

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Place, Root, example_of};
use crate::cli::convert::shape::Shape;
use crate::policy::classic::ResourceFilter;

impl Translator<'_> {
    pub(super) fn is_from(&mut self, filter: &ResourceFilter) -> Translated {
        if !filter.has_user_info() || self.setting.is_prior {
            return Ok((!filter.has_user_info()).into());
        }
        let (user, groups) = (
            Cel::atom("request.userInfo.?username.orValue('')"),
            Cel::atom("request.userInfo.?groups.orValue([])"),
        );
        let (mut users, mut named_groups) = (Vec::new(), Vec::new());
        for subject in &filter.subjects {
            match subject.kind.as_str() {
                "User" => users.push(subject.name.clone()),
                "Group" => named_groups.push(subject.name.clone()),
                _ => users.push(format!("system:serviceaccount:{}:{}", subject.namespace, subject.name)),
            }
        }
        self.clues.add(&Place::of(Root::User, &["username"]), users.iter().map(|it| example_of(it).into()));
        self.clues
            .add(&Place::of(Root::User, &["groups"]), named_groups.iter().map(|it| example_of(it).into()));
        let is_subject =
            user.fits_any(&users).or(&groups.exists("group", &Cel::atom("group").fits_any(&named_groups)));
        if !filter.roles.is_empty() {
            return unsupported("`roles` in `match` or `exclude` is not translated");
        }
        let holds_role = if filter.cluster_roles.is_empty() {
            true.into()
        } else {
            self.holds_cluster_role(&filter.cluster_roles, &user, &groups)?
        };
        Ok(Cel::from(filter.subjects.is_empty()).or(&is_subject).and(&holds_role))
    }

    /// CEL is not told the user's roles, so it reads the bindings.
    pub(super) fn holds_cluster_role(&mut self, roles: &[String], user: &Cel, groups: &Cel) -> Translated {
        self.note("`clusterRoles` are found by listing RoleBindings and ClusterRoleBindings; a `subjects` group would be cheaper");
        self.clues.roles.extend(roles.iter().cloned());
        let namespace = self.request_field("namespace")?.or(&Cel::string(""));
        let list = |resource, namespace: &Cel| {
            Cel::call(
                "resource.List",
                &[Cel::string("rbac.authorization.k8s.io/v1"), Cel::string(resource), namespace.clone()],
            )
            .wrapped("dyn")
            .then(".items")
        };
        let local = Cel::choose(
            &namespace.equals(&Cel::string("")),
            &Cel::atom("dyn([])"),
            &list("rolebindings", &namespace),
        );
        let bindings = self.define("bindings", list("clusterrolebindings", &Cel::string("")).plus(&local));
        let is_user = Cel::written(&format!(
            "subject.kind == 'User' ? subject.name == {user} : subject.kind == 'Group' ? subject.name in {groups} : \
            {user} == 'system:serviceaccount:' + subject.?namespace.orValue(binding.metadata.?namespace.orValue('')) + ':' + subject.name"
        ));
        let grants = Cel::atom("binding.roleRef.kind")
            .is_among(&["ClusterRole"])
            .and(&Cel::atom("binding.roleRef.name").is_among(roles));
        let holds = bindings.exists(
            "binding",
            &grants.and(&Cel::atom("binding.?subjects.orValue([])").exists("subject", &is_user)),
        );
        Ok(Operand::new(self.define("holdsRole", holds), Shape::Bool).cel)
    }
}
