//! A private certificate authority, and a certificate from it for the loopback address.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

/// Returns the server's configuration and the authority's certificate as PEM.
pub fn generate() -> Result<(Arc<ServerConfig>, String)> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "CA");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let key = KeyPair::generate()?;
    let mut leaf = CertificateParams::new(["127.0.0.1".to_owned()])?;
    leaf.use_authority_key_identifier_extension = true; // Python insists from 3.13 on
    let chain = vec![leaf.signed_by(&key, &authority)?.der().clone()];

    #[expect(deprecated, reason = "ring is the provider that nanocode is built with")]
    let mut provider = rustls::crypto::ring::default_provider();
    // Left to choose, rustls turns down a client's X25519 key, and asks for a second hello with P-384.
    provider.kx_groups.retain(|group| group.name() == rustls::NamedGroup::X25519);
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok((Arc::new(config), authority.pem()))
}
