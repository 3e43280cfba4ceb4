//! The images that an object names, and the `images` variable made of them.

use std::collections::BTreeMap;

use super::Scope;
use crate::expr::jmespath::Expression;
use crate::expr::{Eval, Query, Question, Runtime};
use crate::policy::classic::ImageExtractor;
use crate::policy::{Invalid, Locate};
use crate::text::ImageRef;
use crate::value::pointer::Segment;
use crate::value::{ArenaString, ArenaVec, Object, Value};

pub const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// One image, and where the object names it.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// `containers`, or the name of a custom extractor.
    pub group: &'a str,
    /// The container's name, or else the pointer.
    pub key: &'a str,
    pub pointer: &'a str,
    pub written: &'a str,
}

/// A rule's `imageExtractors`, by kind.
#[derive(Default)]
pub struct Extractors(BTreeMap<String, Vec<Extractor>>);

struct Extractor {
    group: String,
    /// Leads to the objects that hold an image. `*` stands for each element or member.
    path: Vec<String>,
    value: String,
    key: String,
    jmes_path: Option<Expression>,
}

impl Extractors {
    pub fn compile(written: &BTreeMap<String, Vec<ImageExtractor>>) -> Result<Self, Invalid> {
        let by_kind = written.iter().map(|(kind, extractors)| {
            let compiled =
                extractors.iter().enumerate().map(|(index, each)| Extractor::compile(each).at_index(index));
            Ok((kind.clone(), compiled.collect::<Result<_, _>>().within(kind)?))
        });
        by_kind.collect::<Result<_, _>>().map(Self)
    }

    /// The images of `object`, by this rule's extractors for its kind or else those for Pods.
    pub fn find<'a>(&'a self, object: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, &'a [Found<'a>]> {
        let mut found = ArenaVec::new_in(rt.arena());
        match self.0.get(object.field("kind").text()) {
            Some(extractors) => {
                extractors
                    .iter()
                    .try_for_each(|extractor| extractor.walk(&extractor.path, object, "", &mut found, rt))?;
            }
            None => find_in_pod_spec(object, &mut found, rt)?,
        }
        Ok(found.into_bump_slice())
    }
}

impl<'a> Scope<'a> {
    /// A question about an image, with the pull Secrets of the Pod that is being judged.
    pub fn image_query<'q>(
        &self,
        question: Question,
        reference: &'q str,
        detail: &'q str,
        terms: &'q str,
    ) -> Query<'q>
    where
        'a: 'q,
    {
        let (rt, namespace) = (self.rt, self.subject.request.namespace);
        let spec = pod_spec(self.subject.object).map_or(Value::Null, |(_, spec)| spec);
        let mut pull_secrets = ArenaString::new_in(rt.arena());
        for name in spec.field("imagePullSecrets").items().iter().map(|it| it.field("name").text()) {
            // No Secret has such a name, and here it could stand for one of another namespace.
            if !name.is_empty() && !name.contains([',', '/']) {
                [namespace, "/", name, ","].into_iter().for_each(|part| pull_secrets.push_str(part));
            }
        }
        let (policy_namespace, pull_secrets) =
            (rt.policy_namespace().unwrap_or_default(), pull_secrets.into_bump_str());
        Query::Image { question, reference, detail, terms, policy_namespace, pull_secrets }
    }
}

/// The spec of a Pod or of a controller's template, with its pointer.
fn pod_spec(object: Value<'_>) -> Option<(&'static str, Value<'_>)> {
    let pointer = match object.field("kind").text() {
        "Pod" => "/spec",
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            "/spec/template/spec"
        }
        "CronJob" => "/spec/jobTemplate/spec/template/spec",
        _ => return None,
    };
    Some((pointer, pointer.split('/').skip(1).fold(object, Value::field)))
}

fn find_in_pod_spec<'a>(
    object: Value<'a>,
    found: &mut ArenaVec<'a, Found<'a>>,
    rt: &Runtime<'a>,
) -> Eval<'a, ()> {
    let Some((prefix, spec)) = pod_spec(object) else { return Ok(()) };
    for group in CONTAINER_LISTS {
        for (index, container) in spec.field(group).items().iter().enumerate() {
            rt.spend(8)?;
            let (key, written) = (container.field("name").text(), container.field("image").text().trim());
            if !written.is_empty() {
                found.push(Found {
                    group,
                    key,
                    pointer: rt.concat(&[
                        prefix,
                        "/",
                        group,
                        "/",
                        itoa::Buffer::new().format(index),
                        "/image",
                    ]),
                    written,
                });
            }
        }
    }
    Ok(())
}

impl Extractor {
    fn compile(written: &ImageExtractor) -> Result<Self, Invalid> {
        let segments = written.path.split('/').map(str::trim).filter(|segment| !segment.is_empty());
        let mut path: Vec<_> = segments.map(str::to_owned).collect();
        let value =
            if written.value.is_empty() { path.pop().unwrap_or_default() } else { written.value.clone() };
        let jmes_path = (!written.jmes_path.is_empty()).then(|| Expression::parse(&written.jmes_path));
        Ok(Self {
            group: if written.name.is_empty() { "custom".to_owned() } else { written.name.clone() },
            path,
            value,
            key: written.key.clone(),
            jmes_path: jmes_path.transpose().map_err(Invalid::new).within("jmesPath")?,
        })
    }

    fn walk<'a>(
        &'a self,
        path: &[String],
        value: Value<'a>,
        pointer: &str,
        found: &mut ArenaVec<'a, Found<'a>>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, ()> {
        rt.spend(8)?;
        let Some((step, rest)) = path.split_first() else { return self.take(value, pointer, found, rt) };
        for (index, &item) in value.items().iter().enumerate().filter(|_| step == "*") {
            self.walk(rest, item, rt.text(format_args!("{pointer}/{index}")), found, rt)?;
        }
        for (key, member) in value.members().filter(|&(key, _)| step == "*" || step == key) {
            self.walk(rest, member, rt.text(format_args!("{pointer}/{}", Segment(key))), found, rt)?;
        }
        Ok(())
    }

    fn take<'a>(
        &'a self,
        holder: Value<'a>,
        at: &str,
        found: &mut ArenaVec<'a, Found<'a>>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, ()> {
        let Some(mut written) = holder.field(&self.value).as_str().filter(|text| !text.trim().is_empty())
        else {
            return Ok(());
        };
        let pointer = rt.text(format_args!("{at}/{}", Segment(&self.value)));
        if let Some(expression) = &self.jmes_path {
            let picked = expression.search(written.into(), rt)?.as_str();
            written =
                picked.ok_or_else(|| rt.error(format_args!("jmesPath gave no string for {pointer}")))?;
        }
        found.push(Found {
            group: &self.group,
            key: holder.field(&self.key).as_str().unwrap_or(pointer),
            pointer,
            written,
        });
        Ok(())
    }
}

/// `{group: {key: image}}`; undefined for an object without images.
pub(super) fn variable<'a>(scope: &Scope<'a>) -> Eval<'a, Option<Value<'a>>> {
    let is_usual = scope.rule.extractors.0.is_empty();
    let groups =
        if is_usual { scope.subject.images.get_or_retry(|| grouped(scope)) } else { grouped(scope) }?;
    Ok(groups.members().next().map(|_| groups))
}

fn grouped<'a>(scope: &Scope<'a>) -> Eval<'a> {
    let (rt, mut groups) = (scope.rt, Object::EMPTY);
    let found = scope.rule.extractors.find(scope.subject.object, rt)?;
    for run in found.chunk_by(|left, right| left.group == right.group) {
        let group = run.first().map_or("", |image| image.group);
        let mut images = groups
            .get(group)
            .and_then(Value::as_object)
            .unwrap_or(Object::EMPTY)
            .to_vec(run.len(), rt.arena());
        for image in run {
            images.push((image.key, image.describe(rt)?));
        }
        groups = groups.with(group, Object::from(images).into(), rt.arena());
    }
    Ok(groups.into())
}

impl<'a> Found<'a> {
    /// The parts of the image, completed with the default registry and tag.
    pub fn describe(&self, rt: &Runtime<'a>) -> Eval<'a> {
        let image = ImageRef::parse(self.written).map_err(|error| {
            rt.error(format_args!("invalid image {:?} at {}: {error}", self.written, self.pointer))
        })?;
        let registry = image.registry.or(Some(rt.registry().default).filter(|_| rt.registry().mutate));
        // The default registry may have a path, such as a mirror's project, which then leads the image's own.
        let (registry, path) = match registry.and_then(|registry| registry.split_once('/')) {
            Some((host, prefix)) => (Some(host), rt.text(format_args!("{prefix}/{}", image.path))),
            None => (registry, image.path),
        };
        let tag = image.tag.or(image.digest.is_none().then_some("latest"));
        let name = registry.map_or(path, |registry| rt.concat(&[registry, "/", path]));
        let with_tag = rt.concat(&[name, ":", tag.unwrap_or_default()]);
        let parts = [
            ("registry", registry),
            ("name", Some(image.name())),
            ("path", Some(path)),
            ("tag", tag),
            ("digest", image.digest),
            (
                "reference",
                Some(image.digest.map_or(with_tag, |digest| rt.text(format_args!("{name}@{digest}")))),
            ),
            ("referenceWithTag", Some(with_tag)),
            ("jsonPointer", Some(self.pointer)),
        ];
        let present = parts.into_iter().filter_map(|(key, text)| Some((key, Value::String(text?))));
        let mut members = ArenaVec::with_capacity_in(parts.len(), rt.arena());
        members.extend(present);
        Ok(Object::from(members).into())
    }
}
