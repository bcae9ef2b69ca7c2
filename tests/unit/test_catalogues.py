"""`vocabulary add` takes the text of a shop's export, without headings, settings or codes."""

import json

import pytest
from support.layouts import LAYOUT_DIRECTORY

from lm4kg.loaders.datasets.documents import read_documents


def read_texts(path):
    return [" ".join(text.split()) for text in read_documents(path)]


def test_shopify_export():
    assert read_texts(LAYOUT_DIRECTORY / "shop_export.csv") == [
        "Corner Couch Soft couch with cushions Acme",
        "Foam Mattress Firm mattress for a double bed Acme",
        "Floor Lamp Brass lamp with a linen shade Acme",
        "Oak Table Round table for four people Acme",
    ]


def test_the_variant_and_image_rows_of_a_product_are_one_document(write_file):
    text = (
        "Handle,Title,Option1 Name,Option1 Value,Variant Weight Unit,Image Position\n"
        "sofa,Sofa,Colour,Red,kg,1\nsofa,,,Blue,kg,2\nsofa,,,,,3\nbed,Bed,Colour,Green,kg,1\n"
    )
    assert read_texts(write_file(text)) == ["Sofa Red Blue", "Bed Green"]


@pytest.mark.parametrize(
    "text",
    [
        "ID,Type,SKU,Name,Visibility in catalog,Date sale price starts,Tax status,Images\n"
        "1,simple,ab,Red sofa,search,2026-01-05,taxable,sofa.jpg\n"
        "2,simple,cd,Oak bed,search,2026-02-05,taxable,bed.jpg\n",
        "Export of 5 May;page 1;;;\nArtikelnummer;Name des Artikels im Shop;Preis;Lager;Aktiv\n"
        "A-17;Red sofa;12,50;deny;TRUE\nB-2;Oak bed;99;continue;FALSE\n",
        "Name of the product in the shop,Long description of the product\nRed,sofa\nOak,bed\n",
        "Variant Barcode,What we call it in the shop\nabc,Red sofa\nxyz,Oak bed\n",
    ],
)
def test_other_exports(write_file, text):
    assert read_texts(write_file(text)) == ["Red sofa", "Oak bed"]


def test_json_export(write_file):
    variant = {"title": "Default Title", "sku": "zq", "inventory_policy": "deny", "price": "9.00"}
    products = [
        {"handle": "x", "title": title, "status": "active", "variants": [variant], "imageUrl": "y"}
        for title in ("Red sofa", "Oak bed")
    ]
    path = write_file(json.dumps({"products": products}), "products.json")
    assert read_texts(path) == ["Red sofa", "Oak bed"]


def test_text_under_the_heading_of_a_setting_is_kept(write_file):
    text = "service,policy\nboiler repair,We fix it within a day\nroofing,Tiles are replaced free\n"
    expected = ["boiler repair We fix it within a day", "roofing Tiles are replaced free"]
    assert read_texts(write_file(text)) == expected


def test_a_table_of_sentences_has_no_header(write_file):
    text = "Red sofa,A soft seat for three people\nOak bed,A firm frame with slats\n"
    assert len(read_texts(write_file(text))) == 2
