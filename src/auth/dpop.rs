//! Proving that we hold the key to which a token is bound, by RFC 9449.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderMap;
use jsonwebtoken::jwk::{Jwk, ThumbprintHash};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::random;
use super::token::unix_time;
use crate::transport::Request;

pub(super) const ALGORITHM: &str = "ES256";
/// Where a server's metadata, and its issuer's, list the algorithms that they take.
pub(super) const ALGORITHMS: &str = "dpop_signing_alg_values_supported";

/// A new private key, as a login stores it.
pub(super) fn new_key() -> Result<String, String> {
    let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)
        .and_then(|pair| pair.to_pkcs8v1())
        .map_err(|_| "no key for DPoP could be made")?;
    Ok(URL_SAFE_NO_PAD.encode(key))
}

/// Signs the proofs for one server, or for one issuer.
pub(super) struct Prover {
    private: EncodingKey,
    public: Jwk,
    /// The latest that the other side has given.
    nonce: Option<String>,
}

impl Prover {
    pub fn new(stored_key: &str) -> Result<Self, String> {
        const DAMAGED: &str = "the stored key for DPoP is damaged; run mcp-tui logout";
        let der = URL_SAFE_NO_PAD.decode(stored_key).map_err(|_| DAMAGED)?;
        let private = EncodingKey::from_ec_der(&der);
        let public = Jwk::from_encoding_key(&private, Algorithm::ES256).map_err(|_| DAMAGED)?;
        Ok(Self {
            private,
            public,
            nonce: None,
        })
    }

    pub fn thumbprint(&self) -> Result<String, String> {
        self.public
            .thumbprint(ThumbprintHash::SHA256)
            .map_err(|error| error.to_string())
    }

    pub fn take_nonce(&mut self, response: &HeaderMap) {
        if let Some(Ok(nonce)) = response.get("dpop-nonce").map(|value| value.to_str()) {
            self.nonce = Some(nonce.to_owned());
        }
    }

    /// The request with a proof that serves for it alone, and for the token that it carries.
    pub fn prove(&self, request: Request, token: Option<&str>) -> Result<Request, String> {
        let mut address = request.url.clone();
        address.set_query(None);
        address.set_fragment(None);
        let mut claims = serde_json::json!({
            "jti": random::word()?,
            "htm": request.method.as_str(),
            "htu": address.as_str(),
            "iat": unix_time(),
        });
        if let Some(token) = token {
            claims["ath"] = random::digest_of(token).into();
        }
        if let Some(nonce) = &self.nonce {
            claims["nonce"] = nonce.as_str().into();
        }
        let mut header = Header::new(Algorithm::ES256);
        header.typ = Some("dpop+jwt".into());
        header.jwk = Some(self.public.clone());
        let proof = jsonwebtoken::encode(&header, &claims, &self.private)
            .map_err(|error| format!("cannot sign a DPoP proof: {error}"))?;
        request
            .with([("dpop", proof.as_str())])
            .map_err(|fault| fault.to_string())
    }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{DecodingKey, Validation};
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_proof_verifies_by_its_own_key_and_names_its_request_token_and_nonce() {
        let mut prover = Prover::new(&new_key().unwrap()).unwrap();
        prover.take_nonce(&HeaderMap::from_iter([(
            "dpop-nonce".parse().unwrap(),
            "n1".parse().unwrap(),
        )]));
        let url = "https://a.test/mcp?key=1#part".parse().unwrap();
        let request = prover
            .prove(Request::new(http::Method::POST, url), Some("abc"))
            .unwrap();
        let proof = request.headers["dpop"].to_str().unwrap();
        let key = jsonwebtoken::decode_header(proof).unwrap().jwk.unwrap();
        let mut validation = Validation::new(Algorithm::ES256);
        validation.required_spec_claims.clear();
        let key = DecodingKey::from_jwk(&key).unwrap();
        let claims = jsonwebtoken::decode::<Value>(proof, &key, &validation)
            .unwrap()
            .claims;
        assert_eq!(claims["htu"], "https://a.test/mcp");
        assert_eq!(claims["htm"], "POST");
        assert_eq!(claims["nonce"], "n1");
        assert_eq!(claims["ath"], "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0");
    }
}
