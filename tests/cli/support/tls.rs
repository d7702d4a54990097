//! A private certificate authority, like a company's, and a server identity signed by it.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;

/// A name on the certificate that is not loopback. It never resolves: only a proxy reaches it.
pub const REMOTE_HOST: &str = "llm.test";

#[allow(deprecated, reason = "ring is the only provider that is built in")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub struct Identity {
    pub ca_pem: String,
    pub config: Arc<ServerConfig>,
}

impl Identity {
    pub fn generate() -> Self {
        let mut ca = CertificateParams::default();
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.distinguished_name.push(DnType::CommonName, "Test CA");
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();

        let key = KeyPair::generate().unwrap();
        let names = ["localhost", "127.0.0.1", REMOTE_HOST].map(String::from);
        let params = CertificateParams::new(names).unwrap();
        let chain = vec![params.signed_by(&key, &ca).unwrap().into()];

        let config = ServerConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .unwrap();
        Self { ca_pem: ca.pem(), config: Arc::new(config) }
    }
}
