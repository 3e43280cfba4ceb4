//! A company's certificate authority, with OpenSSL as its time-stamp authority and its OCSP responder.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, CustomExtension,
    DnType, ExtendedKeyUsagePurpose, IsCa, KeyIdMethod, KeyPair, KeyUsagePurpose, RevokedCertParams,
    date_time_ymd,
};

use crate::support::{Files, Identity, Response, mock, run};

pub struct Pki {
    root: CertifiedIssuer<'static, KeyPair>,
    files: Arc<Files>,
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    (params.not_before, params.not_after) = (date_time_ymd(2020, 1, 1), date_time_ymd(2049, 1, 1));
    params
}

/// For a certificate that may sign images.
pub fn signer() -> CertificateParams {
    let mut params = named("ci");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
    params
}

pub fn expiring_at(time: SystemTime) -> CertificateParams {
    let mut params = signer();
    params.not_after = date_time_ymd(1970, 1, 1)
        + Duration::from_secs(time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs());
    params
}

/// The extension that names an OCSP responder.
pub fn responder_at(url: &str) -> CustomExtension {
    let tagged = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let access = [tagged(6, &[0x2b, 6, 1, 5, 5, 7, 0x30, 1]), tagged(0x86, url.as_bytes())].concat();
    CustomExtension::from_oid_content(&[1, 3, 6, 1, 5, 5, 7, 1, 1], tagged(0x30, &tagged(0x30, &access)))
}

impl Pki {
    pub fn new() -> Self {
        let mut params = named("root");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().unwrap();
        let files = Files::new(&[("root.key", &key.serialize_pem())]);
        let root = CertifiedIssuer::self_signed(params, key).unwrap();
        files.write("root.crt", root.pem());
        Self { root, files: Arc::new(files) }
    }

    pub fn pem(&self) -> String {
        self.root.pem()
    }

    /// With the whole chain.
    pub fn issue(&self, params: &CertificateParams, key: &KeyPair) -> Identity {
        Identity {
            certificate: params.signed_by(key, &self.root).unwrap().pem() + &self.pem(),
            key: key.serialize_pem(),
        }
    }

    /// Gives the URL of a list that revokes one serial number.
    pub fn serve_crl(&self, revoked: u64) -> String {
        let since = date_time_ymd(2021, 1, 1);
        let revoked = RevokedCertParams {
            serial_number: revoked.into(),
            revocation_time: since,
            reason_code: None,
            invalidity_date: None,
        };
        let list = CertificateRevocationListParams {
            this_update: since,
            next_update: date_time_ymd(2049, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: vec![revoked],
            key_identifier_method: KeyIdMethod::Sha256,
        };
        let list = list.signed_by(&self.root).unwrap().der().to_vec();
        format!("http://127.0.0.1:{}/crl", mock(move |_| Response::of(200, list.clone())))
    }

    /// Gives the URL of a responder that knows two serial numbers.
    pub fn serve_ocsp(&self, good: u64, revoked: u64) -> String {
        let (until, since) = ("490101000000Z", "210101000000Z");
        self.files.write(
            "index",
            format!("V\t{until}\t\t{good:02X}\tx\t/CN=a\nR\t{until}\t{since}\t{revoked:02X}\tx\t/CN=b\n"),
        );
        self.serve(
            "ocsp -index index -CA root.crt -rsigner root.crt -rkey root.key -ndays 1 -reqin in -respout out",
            "ocsp-response",
        )
    }

    /// Gives the URL of a time-stamp authority with an RSA key, as the public ones have.
    pub fn serve_time_stamps(&self) -> String {
        let mut params = named("time stamps");
        let mut usage = CustomExtension::from_oid_content(
            &[2, 5, 29, 37],
            vec![0x30, 10, 6, 8, 0x2b, 6, 1, 5, 5, 7, 3, 8],
        );
        usage.set_criticality(true);
        params.custom_extensions.push(usage);
        self.issue(&params, &KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap())
            .write(&self.files.path(""));
        let settings = "serial=serial\nsigner_digest=sha256\ndefault_policy=1.2.3\ndigests=sha256,sha384,sha512\ness_cert_id_alg=sha256";
        self.files.write("tsa.cnf", format!("[tsa]\ndefault_tsa=own\n[own]\n{settings}\n"));
        self.serve(
            "ts -reply -config tsa.cnf -signer tls.crt -inkey tls.key -queryfile in -out out",
            "timestamp-reply",
        )
    }

    fn serve(&self, arguments: &'static str, media_type: &'static str) -> String {
        let files = self.files.clone();
        let port = mock(move |call| {
            files.write("in", &call.body);
            run(Command::new("openssl").args(arguments.split(' ')).current_dir(files.path("")), "").success();
            Response::of(200, std::fs::read(files.path("out")).unwrap())
                .with("content-type", format!("application/{media_type}"))
        });
        format!("http://127.0.0.1:{port}/")
    }
}
