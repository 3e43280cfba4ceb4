//! A certificate authority for one test.

use std::path::{Path, PathBuf};

use base64::Engine;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// The authority as a webhook configuration's `caBundle` holds it.
    pub fn bundle(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(self.pem())
    }

    /// A certificate for loopback and for the Service `usher` in the namespace `usher`.
    pub fn issue(&self) -> Identity {
        let names = ["127.0.0.1", "localhost", "usher.usher.svc"].map(String::from);
        self.sign(&CertificateParams::new(names).unwrap())
    }

    pub fn sign(&self, params: &CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity { certificate: self.certify(params, &key), key: key.serialize_pem() }
    }

    pub fn certify(&self, params: &CertificateParams, key: &KeyPair) -> String {
        params.signed_by(key, &self.0).unwrap().pem()
    }
}

impl Identity {
    /// Writes `tls.crt` and `tls.key` into a folder and returns their paths.
    pub fn write(&self, folder: &Path) -> (PathBuf, PathBuf) {
        let paths = (folder.join("tls.crt"), folder.join("tls.key"));
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(&paths.0, &self.certificate).unwrap();
        std::fs::write(&paths.1, &self.key).unwrap();
        paths
    }
}
