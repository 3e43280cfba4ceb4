//! The variable `images`. CEL's own `image()` completes a reference in another way, so the parts are cut from its text.

use std::rc::Rc;

use super::{Elements, Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::variables::images::CONTAINER_LISTS;

impl Translator<'_> {
    pub(super) fn images_of(&mut self, containers: &Operand) -> Elements {
        let mut elements = self.elements(containers);
        let image = elements.item.member(&Operand::constant("image"));
        self.clue(&image, ["nginx", "ghcr.io/a/b:1", "localhost:5000/a", "a/b:latest"].map(Into::into));
        elements.keep(&image.is_truthy());
        Elements { item: image.assumed().with_form(Form::Image), ..elements }
    }

    pub(super) fn image_field(&mut self, of: &Operand, key: &Operand) -> Translated<Operand> {
        match (&of.form, key.as_literal()) {
            (Form::Images(spec), Some(list)) if CONTAINER_LISTS.contains(&list) => {
                let containers = spec.member(key);
                let images = self.scoped(|it| it.images_of(&containers).any(&true.into()));
                let group = Operand::new(containers.cel.clone(), Shape::Unknown)
                    .with_form(Form::ImageGroup(Rc::new(containers)));
                Ok(Operand { present: images.clone(), found: images, ..group })
            }
            (Form::ImageGroup(containers), _) => {
                let mut all = self.elements(containers);
                all.keep(&all.item.member(&Operand::constant("name")).cel.equals(&key.cel));
                let named = all.into_operand();
                let image = named.element(named.cel.index(&Cel::atom(0))).member(&Operand::constant("image"));
                let present = named.is_truthy().and(&image.is_truthy());
                Ok(Operand {
                    found: present.clone(),
                    present,
                    optional: None,
                    ..image.with_form(Form::Image)
                })
            }
            (Form::Image, Some(part)) => self.image_part(of, part),
            _ => unsupported("this member of `images` is not translated"),
        }
    }

    fn image_part(&mut self, image: &Operand, part: &str) -> Translated<Operand> {
        let before =
            |text: &Cel, separator| text.method("split", &[Cel::string(separator)]).index(&Cel::atom(0));
        let find = |text: &Cel, regex| text.method("find", &[Cel::string(regex)]);
        let (whole, name) = (&image.cel, before(&image.cel, "@"));
        let names_registry = whole.matches("^(localhost|[^/]*[.:][^/]*)/");
        let (has_tag, has_digest) = (name.matches(":[^/]*$"), whole.method("contains", &[Cel::string("@")]));
        let (cel, has_part) = match part {
            "registry" => {
                self.note("an image without a registry is taken to come from docker.io, whatever `defaultRegistry` is");
                (Cel::choose(&names_registry, &before(whole, "/"), &Cel::string("docker.io")), true.into())
            }
            "name" => (before(&find(&name, "[^/]*$"), ":"), true.into()),
            "path" => {
                let rest = name.method("split", &[Cel::string("/"), Cel::atom(2)]).index(&Cel::atom(1));
                (before(&Cel::choose(&names_registry, &rest, &name), ":"), true.into())
            }
            "tag" => {
                let implied =
                    Cel::choose(&has_digest, &Cel::atom("string(dyn([])[0])"), &Cel::string("latest"));
                (Cel::choose(&has_tag, &find(&name, "[^:]*$"), &implied), has_tag.or(&has_digest.not()))
            }
            "digest" => (whole.method("split", &[Cel::string("@")]).index(&Cel::atom(1)), has_digest),
            _ => return unsupported(format_args!("the part `{part}` of `images` is not translated")),
        };
        self.note(
            "a reference to an image is taken to be valid; the classic policy fails on one that is not",
        );
        let present = image.present.and(&has_part);
        Ok(Operand { found: present.clone(), present, ..image.computed(cel, Shape::Name) })
    }
}
