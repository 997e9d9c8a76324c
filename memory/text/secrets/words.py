"""The words that announce a credential, and those that show that none follows. Each list is a pattern."""


def _any(words: str) -> str:
    """The words are set apart by white space, and an underscore stands for a space within one."""
    return f"(?:{'|'.join(word.replace('_', '[ _-]?') for word in words.split())})"


WIFI = _any("wi_fi w_lan вай_фа[йя] 无线网?")

# These may end a compound, as in Routerpasswort.
_PASSWORD_NOUNS = _any("""
    pass_word passcode passwort kennwort wachtwoord paswoord lösenord(?:et)? passord(?:et)? adgangskode kodeord
    salasana(?:ni)? lykilorð contraseña contrasena contrasenya mot_de_passe palavra_passe jelsz(?:ó|avam?) lozinka
    slaptažodis pasahitza mật_khẩu kata_(?:sandi|laluan) nenosiri парол[ья] лозинка κωδικός(?:_πρόσβασης)?
    סיסמ[הא] كلمة_(?:ال)?(?:مرور|سر) رمز_عبور گذرواژه پاس_ورڈ पासवर्ड পাসওয়ার্ড கடவுச்சொல்
""")
_SHORT_PASSWORD_NOUNS = _any("pw pwd psw pswd mdp senha has[łl]o heslo geslo parol[aăe]?(?:sı|m)? şifre(?:si|m|miz)?")
_UNSPACED_PASSWORD_NOUNS = _any("密码 密碼 口令 パスワード パスコード 비밀번호 비번 패스워드 รหัสผ่าน")
_WIFI_KEYS = _any("w(?:i_fi|lan)_(?:pass|key|code|schlüssel) c(?:lave|lé|ode|hiave)(?:_del?|_du)?_wi_fi")
PASSWORD = (
    rf"(?<!\d){_PASSWORD_NOUNS}(?![\p{{L}}\p{{M}}])|{_UNSPACED_PASSWORD_NOUNS}"
    rf"|(?<![\p{{Latin}}\d])(?:{_SHORT_PASSWORD_NOUNS}|{_WIFI_KEYS})(?!\p{{Latin}})"
)
PHRASE = _any("pass_phrase seed_phrase recovery_phrase")
PIN = _any("pin(?:_code|_number|_nummer)? puk geheimzahl пин(?:_код)?")
CARD_CODE = _any("cv[vc]2? security_code")
UNSPACED_PIN = _any("验证码 暗証番号")
KEY = _any("""
    api_key secret_key access_key private_key licen[cs]e_key access_token auth_token api_token bot_token client_secret
    passwd clave
""")
UNSPACED_KEY = _any("密钥")
# These are too common to announce a value, but a question about a sealed one may use them.
CODES = _any("card code key token login combination karte(?:nnummer)? tarjeta código carte cartão код карты")
UNSPACED_CODES = _any("卡号 カード番号")
ANY_LABEL = "|".join(
    each.removeprefix("(?:").removesuffix(")")
    for each in (
        *(_PASSWORD_NOUNS, _SHORT_PASSWORD_NOUNS, _UNSPACED_PASSWORD_NOUNS, _WIFI_KEYS),
        *(WIFI, PHRASE, PIN, CARD_CODE, UNSPACED_PIN, KEY, UNSPACED_KEY),
    )
)

IS = _any("""
    is was are ist lautet war es era est c['’]est é è e är er jest je adalah là это είναι هي هو היא
""")
UNSPACED_IS = _any("就?是 为 為 改成了? 改为 は が 는 은 คือ")
BECOMES = _any("to auf naar на")
OF = _any("for to of on at für fürs vom von zum des del de du da do di della para pour per voor van till от для к")

FUNCTION_WORDS = _any("""
    not no never now still always already also only even quite pretty way rather longer like as because since
    under behind inside below next near without within after before until unless though btw thanks etc
    isn['’]t wasn['’]t don['’]t can['’]t something anything nothing somewhere either neither probably actually
    zu nicht keine? noch sehr schon jetzt immer leider viel der die das eine? im am auf unter hinter bei für
    und aber oder ich wir meine? wie mit von
    muy demasiado tan ya ahora el la los las un una en para por y pero o que mi con de del
    trop très pas plus toujours maintenant le les une dans sur sous pour et mais ou je mon ma
    muito não agora na os uma mas em e troppo molto non ora il sul nel che
    te niet nog erg het een op maar
    не очень слишком уже теперь на в под у и а но я мой для это
""")
REMARKS = _any("""
    correct right wrong incorrect invalid valid weak strong safe secure insecure long short hard easy simple
    complex good bad fine ok okay great terrible stupid old new same different blank empty none unknown secret private
    written kept broken forgotten lost gone set reset sent shown hidden case sensitive optional necessary mandatory
    due important enough ready default today tomorrow yes see ask required
    falsch richtig kurz lang sicher unsicher schwach abgelaufen weg geheim neu alt gleich leer
    incorrecta correcta corta larga segura débil fácil difícil nueva misma secreta
    court faux faible expiré nouveau bon errada curta fraca sbagliata fout kort
    неверный неправильный короткий длинный простой сложный старый новый
""")
IDENTIFIERS = _any("""
    serial s/n sn imei order parcel tracking invoice booking reference ref ticket model version barcode ean isbn
    member(?:ship)? customer policy user(?:name)? nick(?:name)? ssid
    serien(?:nummer|nr) bestell(?:nummer|ung) sendungsnummer rechnung(?:snummer)? kundennummer modell benutzer(?:name)?
    serie pedido factura usuario série commande colis facture заказа? серийный 订单号? 序列号 单号 型号 注文番号
""")
