//! `explain --cluster`: the request as the API server would make it, against an installation's policies.

use std::path::Path;

use bumpalo::Bump;
use serde_json::{Value as Json, json};

use super::chain::{Chain, Explanation, Link, Step};
use super::{Args, narrate, webhook};
use crate::cli::offline::Evaluated;
use crate::cli::survey::{Survey, unreachable};
use crate::cli::{Error, Result, terminal};
use crate::cluster::Installation;
use crate::cluster::catalog::{Content, Entry};
use crate::cluster::gatekeeper;
use crate::cluster::kinds::Role;
use crate::cluster::webhooks::Stage;
use crate::engine::{
    Compiled, CompiledPolicy, Gvk, Origin, Phase, Policies, Request, Selection, Snapshot, Subject,
    SyntheticRequest,
};
use crate::expr::{Budget, Runtime, Scratch};
use crate::kube::{Api, Discovery, Resource, key_of};
use crate::lookups::live::{Gate, Live};
use crate::lookups::offline::KnownKinds;
use crate::policy::{Operation, files};
use crate::value::{Document, Value};

const RESPONSE_LIMIT: usize = 16 << 20;
const WHO_AM_I: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

/// Also returns what the user may not read.
pub fn explain(args: &Args) -> Result<(Vec<Explanation>, Vec<String>)> {
    let runtime = tokio::runtime::Runtime::new()?;
    let (survey, live, requests) = runtime.block_on(gather(args))?;
    let snapshot = survey.catalog.snapshot(survey.config.engine_settings(&survey.discovery));
    let installation = Installed { survey: &survey, snapshot: &snapshot, live: &live };
    let explain = |(object, request)| Ok(Explanation::new(&object, installation.chains(request)?));
    Ok((requests.into_iter().map(explain).collect::<Result<_>>()?, survey.unread.clone()))
}

/// Each object comes with its AdmissionRequest.
async fn gather(args: &Args) -> Result<(Survey, Live, Vec<(Json, Json)>)> {
    if args.operands.is_empty() && args.resource.is_empty() {
        return Err(Error::new("name a resource: a file, or KIND/NAME as in deployment/web"));
    }
    let api = Api::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
    let namespace = &args.namespace.clone().unwrap_or_else(|| api.default_namespace().to_owned());
    let discovery = Discovery::default().refreshed(&api).await.map_err(unreachable)?;
    let user = match &args.user {
        Some(name) => json!({"username": name, "groups": args.groups}),
        None => api.create(WHO_AM_I, &json!({})).await?.value().at(&["status", "userInfo"]).to_json(),
    };
    let mut requests = Vec::new();
    for operand in args.operands.iter().chain(&args.resource) {
        for mut object in objects(&api, &discovery, operand, namespace).await? {
            let served = place(&discovery, &mut object, namespace)?;
            let request = request(served, &object, args.operation.unwrap_or(Operation::Create), &user);
            requests.push((object, request));
        }
    }
    let namespaces =
        requests.iter().filter_map(|(_, it)| Some(it["namespace"].as_str()?.to_owned())).collect();
    let installation = Installation { name: args.name.clone(), namespace: args.usher_namespace.clone() };
    let mut survey = Survey::take_as_tenant(api, discovery, installation, Some(&namespaces)).await?;
    keep_what_is_in_force(&mut survey, args);
    let live = Live::new(survey.api.clone(), Gate::allowing(args.allow_egress.clone()), RESPONSE_LIMIT);
    live.globals().set(survey.catalog.globals(), usize::MAX);
    live.sync(gatekeeper::synced(&survey.catalog.entries, &survey.discovery));
    Ok((survey, live, requests))
}

/// Drops the exceptions that the server does not read, and says what is left out.
fn keep_what_is_in_force(survey: &mut Survey, args: &Args) {
    let counted = args.exception_namespace.clone().or_else(|| survey.flag("exception-namespace"));
    let has_tenants = args.tenant_exceptions || survey.is_on("tenant-exceptions");
    survey.config.engine.trusted_exceptions = counted.clone().filter(|_| has_tenants);
    let cel_counts_anywhere = survey.is_on("cel-exceptions-anywhere");
    if survey.is_shadow() {
        terminal::warning("this installation is a shadow: it only counts and logs what is shown here");
    }
    survey.catalog.entries.retain(|entry| {
        let (kind, (namespace, name)) = (entry.kind.kind, key_of(entry.object.value()));
        if let Err(error) = &*entry.content {
            terminal::warning(format_args!(
                "the {kind} {name} is not in force: {}",
                terminal::printable(error)
            ));
        }
        let counts = entry.kind.role != Role::Exception
            || cel_counts_anywhere && entry.kind.is_cel()
            || counted.iter().any(|it| has_tenants || it == "*" || it == namespace);
        if !counts && counted.is_none() && !survey.knows_deployment {
            terminal::warning(format_args!(
                "the {kind} {namespace}/{name} is left out; pass --exception-namespace if usher reads it"
            ));
        } else if !counts {
            terminal::warning(format_args!("the {kind} {namespace}/{name} is outside --exception-namespace"));
        }
        counts
    });
}

async fn objects(api: &Api, discovery: &Discovery, operand: &Path, namespace: &str) -> Result<Vec<Json>> {
    let text = operand.to_string_lossy();
    let Some((kind, name)) = text.split_once('/').filter(|_| !operand.exists()) else {
        let mut objects = Vec::new();
        for source in files::read([operand])? {
            objects.extend(source.documents()?.into_iter().map(|document| document.json));
        }
        return Ok(objects);
    };
    let served = discovery.resources.iter().find(|served| is_called(served, kind));
    let served = served
        .ok_or_else(|| Error::new(format_args!("{text} is no file, and the cluster has no kind {kind:?}")))?;
    let namespace = if served.namespaced { namespace } else { "" };
    match api.get_if_exists(&served.collection().within(namespace).object(name)).await? {
        Some(object) if key_of(object.value()).1 == name => Ok(vec![object.value().to_json()]),
        _ if namespace.is_empty() => Err(Error::new(format_args!("there is no {text}"))),
        _ => Err(Error::new(format_args!(
            "there is no {text} in the namespace {namespace}; name another with -n"
        ))),
    }
}

/// As for kubectl: a kind, a plural or a short name, perhaps followed by `.GROUP`.
fn is_called(served: &Resource, name: &str) -> bool {
    let (name, group) = name.split_once('.').unwrap_or((name, &served.group));
    let mut names = [&served.kind, &served.plural].into_iter().chain(&served.short_names);
    served.group == group && names.any(|it| it.eq_ignore_ascii_case(name))
}

/// Makes `object` what a webhook would get of it, by default in `namespace`, and finds its resource.
fn place<'s>(discovery: &'s Discovery, object: &mut Json, namespace: &str) -> Result<&'s Resource> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    let served = discovery.by_kind(api_version, kind);
    let served = served
        .ok_or_else(|| Error::new(format_args!("the cluster serves no {kind:?} in {api_version:?}")))?;
    let metadata = object.get_mut("metadata").and_then(Json::as_object_mut);
    let metadata = metadata.ok_or_else(|| Error::new(format_args!("the {} has no metadata", served.kind)))?;
    if metadata.get("namespace").and_then(Json::as_str).is_none_or(str::is_empty) {
        metadata.insert("namespace".into(), namespace.into());
    }
    let mut kinds = KnownKinds::default();
    kinds.learn_served(served);
    kinds.normalize(object);
    Ok(served)
}

fn request(served: &Resource, object: &Json, operation: Operation, user: &Json) -> Json {
    let arena = Bump::new();
    let (object, user_info) = (Value::from_json(object, &arena), Value::from_json(user, &arena));
    let request = SyntheticRequest::new(Gvk::of(object), &served.plural, object, operation);
    SyntheticRequest { user_info, ..request }.build(&arena).to_json()
}

struct Installed<'i> {
    survey: &'i Survey,
    snapshot: &'i Snapshot,
    live: &'i Live,
}

impl Installed<'_> {
    /// Mutation comes first, and every policy sees the object as those before it left it.
    fn chains(&self, mut request: Json) -> Result<Vec<Chain>> {
        let mut phases = vec![Phase::Mutate];
        for (_, rule) in self.snapshot.rules() {
            // Cleanup runs on a schedule, and no request sets it off.
            if rule.phase != Phase::Delete && !phases.contains(&rule.phase) {
                phases.push(rule.phase);
            }
        }
        let mut chains = Vec::new();
        for phase in phases {
            for policy in
                self.snapshot.policies().iter().filter(|it| it.rules.iter().any(|it| it.phase == phase))
            {
                chains.extend(self.step(policy, phase, &mut request)?);
            }
        }
        Ok(chains)
    }

    fn step(&self, policy: &CompiledPolicy, phase: Phase, json: &mut Json) -> Result<Vec<Chain>> {
        let (snapshot, scratch, document) = (self.snapshot, Scratch::default(), Document::from_json(json));
        let request = Request::new(document.value(), Origin::Admission)?;
        let rt = Runtime::new(&scratch, self.live, Budget::full());
        let entry = self.entry_of(policy);
        let approach = match entry.and_then(|entry| entry.requirements.as_deref()) {
            Some(_) if !self.survey.knows_webhooks => Vec::new(),
            Some(requirements) => {
                let stage = if phase == Phase::Mutate { Stage::Mutate } else { Stage::Validate };
                let subject = Subject::new(&request, snapshot.named_kind(&request));
                webhook::approach(self.survey, stage, requirements, &subject, &rt)
            }
            None if policy.admission => {
                vec![Link::Webhook.stops("its kind has no webhook", "use another kind of policy")]
            }
            None => Vec::new(),
        };
        rt.start_trail();
        let outcome = snapshot.evaluate(
            Selection { policies: Policies::Only(policy), ..phase.into() },
            &request,
            &rt,
        )?;
        if !request.object.is_null() && !approach.iter().any(Step::stops) {
            json["object"] = outcome.object.to_json();
        }
        let seen = Evaluated { snapshot, policy, phase, request: &request, outcome, rt: &rt };
        Ok(narrate::chains(&seen, entry.and_then(Entry::definition), &approach))
    }

    fn entry_of(&self, policy: &CompiledPolicy) -> Option<&Entry> {
        self.survey.catalog.entries.iter().find(|entry| {
            matches!(&*entry.content, Ok(Content::Definition(_, Compiled::Policy(it))) if std::ptr::eq(&**it, policy))
        })
    }
}
