#include "portglow/packet/quic_keys.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <stdlib.h>
#include <string.h>

enum { SALT = 20, SECRET = 32, KEY = 16, NONCE = 12, SAMPLE = 16, LONGEST_NUMBER = 4 };
enum { PROTECTED_FLAGS = 0x0f, NUMBER_LENGTH = 0x03 };

static const struct {
    uint8_t salt[SALT + 1];
    const char *key, *iv, *header_key;
} schedules[] = {
    [PG_QUIC_SALT_1] = {"\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a",
                        "tls13 quic key", "tls13 quic iv", "tls13 quic hp"},
    [PG_QUIC_SALT_2] = {"\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9",
                        "tls13 quicv2 key", "tls13 quicv2 iv", "tls13 quicv2 hp"},
    [PG_QUIC_SALT_29] = {"\xaf\xbf\xec\x28\x99\x93\xd2\x4c\x9e\x97\x86\xf1\x9c\x61\x11\xe0\x43\x90\xa8\x99",
                         "tls13 quic key", "tls13 quic iv", "tls13 quic hp"},
    [PG_QUIC_SALT_23] = {"\xc3\xee\xf7\x12\xc7\x2e\xbb\x5a\x11\xa7\xd2\x43\x2b\xb4\x63\x65\xbe\xf9\xf5\x02",
                         "tls13 quic key", "tls13 quic iv", "tls13 quic hp"},
};

struct pg_quic_cipher {
    EVP_KDF_CTX *hkdf;
    EVP_CIPHER_CTX *header, *payload;
    uint8_t iv[NONCE];
};

pg_quic_cipher *pg_quic_cipher_create(pg_error *error) {
    pg_quic_cipher *cipher = pg_alloc(1, sizeof *cipher);
    EVP_KDF *hkdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
    cipher->hkdf = hkdf ? EVP_KDF_CTX_new(hkdf) : NULL;
    EVP_KDF_free(hkdf);
    cipher->header = EVP_CIPHER_CTX_new();
    cipher->payload = EVP_CIPHER_CTX_new();
    if (cipher->hkdf && cipher->header && cipher->payload &&
        EVP_EncryptInit_ex2(cipher->header, EVP_aes_128_ecb(), NULL, NULL, NULL) &&
        EVP_EncryptInit_ex2(cipher->payload, EVP_aes_128_gcm(), NULL, NULL, NULL))
        return cipher;
    pg_quic_cipher_destroy(cipher);
    pg_fail(error, "OpenSSL offers no HKDF or AES, which QUIC needs; check the providers in openssl.cnf");
    return NULL;
}

void pg_quic_cipher_destroy(pg_quic_cipher *cipher) {
    if (!cipher)
        return;
    EVP_KDF_CTX_free(cipher->hkdf);
    EVP_CIPHER_CTX_free(cipher->header);
    EVP_CIPHER_CTX_free(cipher->payload);
    free(cipher);
}

/* HKDF-Expand-Label (RFC 8446 section 7.1) with no context. Given a salt, HKDF-Extract comes first. */
static bool derive(pg_quic_cipher *cipher, const uint8_t *salt, const uint8_t *secret, uint32_t secret_length,
                   const char *label, uint8_t *out, uint8_t length) {
    uint8_t info[32] = {0, length, (uint8_t)strlen(label)};
    memcpy(info + 3, label, info[2] + 1u);
    int mode = salt ? EVP_KDF_HKDF_MODE_EXTRACT_AND_EXPAND : EVP_KDF_HKDF_MODE_EXPAND_ONLY;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, SN_sha256, 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)secret, secret_length),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, info, info[2] + 4u),
        salt ? OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt, SALT)
             : OSSL_PARAM_construct_end(),
        OSSL_PARAM_construct_end()};
    EVP_KDF_CTX_reset(cipher->hkdf);
    return EVP_KDF_derive(cipher->hkdf, out, length, parameters) > 0;
}

bool pg_quic_cipher_set_keys(pg_quic_cipher *cipher, const pg_quic_version *version, pg_quic_sender sender,
                             const uint8_t *id, uint32_t id_length) {
    uint8_t secret[SECRET], key[KEY], header_key[KEY];
    const pg_quic_salt row = version->salt;
    return derive(cipher, schedules[row].salt, id, id_length,
                  sender == PG_QUIC_CLIENT ? "tls13 client in" : "tls13 server in", secret, SECRET) &&
           derive(cipher, NULL, secret, SECRET, schedules[row].key, key, KEY) &&
           derive(cipher, NULL, secret, SECRET, schedules[row].iv, cipher->iv, NONCE) &&
           derive(cipher, NULL, secret, SECRET, schedules[row].header_key, header_key, KEY) &&
           EVP_EncryptInit_ex2(cipher->header, NULL, header_key, NULL, NULL) &&
           EVP_EncryptInit_ex2(cipher->payload, NULL, key, NULL, NULL);
}

static bool make_mask(pg_quic_cipher *cipher, const uint8_t *number, uint8_t mask[SAMPLE]) {
    int written;
    return EVP_EncryptUpdate(cipher->header, mask, &written, number + LONGEST_NUMBER, SAMPLE);
}

static uint32_t number_length(const uint8_t *packet) {
    return (packet[0] & NUMBER_LENGTH) + 1u;
}

static void mask_number(uint8_t *packet, uint32_t number_at, const uint8_t mask[SAMPLE]) {
    for (uint32_t at = 0; at < number_length(packet); at++)
        packet[number_at + at] ^= mask[1 + at];
}

/* The header is in the clear. A client's first packets have numbers too small to have been shortened. */
static bool crypt_payload(pg_quic_cipher *cipher, uint8_t *packet, uint32_t number_at, uint32_t length,
                          bool encrypt) {
    const uint32_t header = number_at + number_length(packet);
    uint8_t nonce[NONCE], *const tag = packet + length - PG_QUIC_TAG;
    memcpy(nonce, cipher->iv, NONCE);
    for (uint32_t back = 1; back <= number_length(packet); back++)
        nonce[NONCE - back] ^= packet[header - back];
    EVP_CIPHER_CTX *const gcm = cipher->payload;
    int written;
    return EVP_CipherInit_ex2(gcm, NULL, NULL, nonce, encrypt, NULL) &&
           EVP_CipherUpdate(gcm, NULL, &written, packet, (int)header) &&
           EVP_CipherUpdate(gcm, packet + header, &written, packet + header, (int)(tag - packet - header)) &&
           (encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_AEAD_SET_TAG, PG_QUIC_TAG, tag) > 0) &&
           EVP_CipherFinal_ex(gcm, tag, &written) &&
           (!encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_AEAD_GET_TAG, PG_QUIC_TAG, tag) > 0);
}

bool pg_quic_protect(pg_quic_cipher *cipher, uint8_t *packet, uint32_t number_at, uint32_t length) {
    uint8_t mask[SAMPLE];
    if (length < number_at + LONGEST_NUMBER + SAMPLE ||
        !crypt_payload(cipher, packet, number_at, length, true) ||
        !make_mask(cipher, packet + number_at, mask))
        return false;
    mask_number(packet, number_at, mask);
    packet[0] ^= mask[0] & PROTECTED_FLAGS;
    return true;
}

uint32_t pg_quic_unprotect(pg_quic_cipher *cipher, uint8_t *packet, uint32_t number_at, uint32_t length) {
    uint8_t mask[SAMPLE];
    if (length < number_at + LONGEST_NUMBER + SAMPLE || !make_mask(cipher, packet + number_at, mask))
        return 0;
    packet[0] ^= mask[0] & PROTECTED_FLAGS;
    mask_number(packet, number_at, mask);
    return crypt_payload(cipher, packet, number_at, length, false) ? number_at + number_length(packet) : 0;
}
