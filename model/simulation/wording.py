"""The phrases that simulated ads are made of, and the effects planted in them. All products are invented."""

from typing import NamedTuple

from schemas.fields import Gender


class Planted(NamedTuple):
    """A word that moves the log odds of a click and of a conversion, for everyone or for one target gender."""

    word: str
    click: float
    conversion: float
    gender: Gender | None = None


class Genre(NamedTuple):
    goal: str
    click: float
    conversion: float
    products: tuple[str, ...]
    pitches: tuple[str, ...]


PLANTED = (
    Planted("無料", 0.55, 0.30),
    Planted("限定", 0.40, 0.25),
    Planted("半額", 0.45, 0.50),
    Planted("1000万人", 0.35, 0.20),
    Planted("簡単", 0.20, 0.35),
    # Click-bait.
    Planted("衝撃", 0.65, -0.90),
    Planted("秘密", 0.50, -0.65),
    # Fewer clicks, but from people who mean it.
    Planted("保証", -0.10, 0.55),
    Planted("月額", -0.40, 0.35),
    Planted("規約", -0.55, -0.30),
    Planted("審査", -0.40, -0.45),
    Planted("ご褒美", 0.65, 0.35, "female"),
    Planted("かわいい", 0.55, 0.20, "female"),
    Planted("最強", 0.65, 0.35, "male"),
    Planted("本格", 0.50, 0.30, "male"),
)

# {} stands for the product.
HEADLINES = (
    "今なら無料の{}",
    "無料で試せる{}",
    "期間限定の{}",
    "今週限定！{}",
    "初回半額の{}",
    "{}が今だけ半額",
    "1000万人が選んだ{}",
    "簡単に始める{}",
    "衝撃の{}が登場",
    "この{}が衝撃すぎる",
    "誰も知らない{}の秘密",
    "返金保証つきの{}",
    "月額980円の{}",
    "{}の規約を改定",
    "審査ありの{}",
    "自分へのご褒美に{}",
    "かわいい{}を見つけた",
    "最強の{}、ここに",
    "本格{}を体験",
    "新しい{}",
    "{}のご案内",
    "春の{}特集",
    "毎日の{}",
    "{}を探すなら",
    "あなたの{}",
)
TAGS = (
    "【無料】",
    "【限定】",
    "【半額】",
    "【衝撃】",
    "【最強】",
    "【ご褒美】",
    "【公式】",
    "【新着】",
    "【お知らせ】",
)
CLOSINGS = (
    "登録は無料です。",
    "数量限定でお届け。",
    "手続きは簡単。",
    "安心の保証つき。",
    "人気の秘密を公開中。",
    "利用規約をご確認ください。",
    "所定の審査があります。",
    "月額プランもあります。",
    "かわいい特典つき。",
    "本格派のあなたに。",
    "詳しくはこちら。",
    "公式サイトでご覧ください。",
    "スマホからどうぞ。",
    "ただいま受付中。",
)

GENRES = {
    "games": Genre(
        "install",
        0.25,
        0.25,
        ("パズルゲーム", "冒険RPG", "育成ゲーム", "戦略バトル", "麻雀アプリ"),
        ("仲間と一緒に遊ぼう。", "通勤中の5分で楽しめる。", "新しい章が始まる。"),
    ),
    "comics": Genre(
        "install",
        0.15,
        0.10,
        ("マンガアプリ", "電子コミック", "恋愛小説", "縦読みマンガ"),
        ("毎日新しい話を更新。", "あの名作をもう一度。", "寝る前のひとときに。"),
    ),
    "beauty": Genre(
        "purchase",
        0.05,
        -0.10,
        ("美容液", "化粧水", "シャンプー", "日焼け止め", "洗顔料"),
        ("乾燥する季節の味方。", "朝の支度が変わる。", "肌にやさしい使い心地。"),
    ),
    "food": Genre(
        "purchase",
        0.0,
        0.05,
        ("宅配弁当", "コーヒー定期便", "お取り寄せスイーツ", "野菜セット"),
        ("産地から直接お届け。", "忙しい日の食卓に。", "季節の味を楽しもう。"),
    ),
    "travel": Genre(
        "purchase",
        -0.10,
        -0.35,
        ("温泉旅行", "沖縄ツアー", "ホテル予約", "週末キャンプ"),
        ("次の連休はどこへ行く？", "家族の思い出づくりに。", "駅から近い宿がそろう。"),
    ),
    "finance": Genre(
        "signup",
        -0.30,
        -0.25,
        ("クレジットカード", "つみたて投資", "家計簿サービス", "ネット銀行"),
        ("将来のために今日から。", "お金の流れが見える。", "ポイントがたまる。"),
    ),
    "education": Genre(
        "signup",
        -0.15,
        0.0,
        ("英会話レッスン", "資格講座", "プログラミング教室", "オンライン塾"),
        ("自宅で好きな時間に学べる。", "1日10分から続けよう。", "講師が丁寧に教えます。"),
    ),
}
